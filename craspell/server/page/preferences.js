// Small values that all tabs share: the language, the settings and the protected terms.

const unsavedValues = new Map(); // used when the browser refuses localStorage

export function readPreference(name) {
  try {
    return unsavedValues.get(name) ?? JSON.parse(localStorage.getItem(`craspell.${name}`));
  } catch {
    return null;
  }
}

export function writePreference(name, value) {
  try {
    localStorage.setItem(`craspell.${name}`, JSON.stringify(value));
    unsavedValues.delete(name);
  } catch {
    unsavedValues.set(name, value);
  }
}
