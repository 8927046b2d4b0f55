// Saves drafts in IndexedDB. Each tab has its own record, and a new tab starts from the most recent one.
// A file has a separate record, so that a decision does not write it again.

const MAX_DRAFTS = 5;
const TAB_KEY = "craspell.tab";
const STORE_NAMES = ["drafts", "files"];

let database;

const toPromise = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

/** Call `action` with the two stores, and return its result once the transaction has committed. */
async function runTransaction(action) {
  if (!database) {
    const request = indexedDB.open("craspell", 1);
    request.onupgradeneeded = () => {
      request.result.createObjectStore("drafts").createIndex("savedAt", "savedAt");
      request.result.createObjectStore("files");
    };
    database = await toPromise(request);
  }
  const transaction = database.transaction(STORE_NAMES, "readwrite");
  const completion = new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error);
  });
  const [result] = await Promise.all([action(...STORE_NAMES.map((name) => transaction.objectStore(name))), completion]);
  return result;
}

const listKeysOldestFirst = (drafts) => toPromise(drafts.index("savedAt").getAllKeys());

export const loadDraft = () =>
  runTransaction(async (drafts, files) => {
    const key = sessionStorage.getItem(TAB_KEY) ?? (await listKeysOldestFirst(drafts)).at(-1);
    const record = key && (await toPromise(drafts.get(key)));
    return record && { ...record.draft, file: await toPromise(files.get(key)) };
  });

let savedFile;

export const saveDraft = ({ file, ...draft }) =>
  runTransaction(async (drafts, files) => {
    const key = sessionStorage.getItem(TAB_KEY) ?? crypto.getRandomValues(new Uint32Array(2)).join("-");
    sessionStorage.setItem(TAB_KEY, key);
    const hasFileRecord = await toPromise(files.count(key)); // another tab may have deleted it
    drafts.put({ draft, savedAt: Date.now() }, key);
    if (file !== savedFile || !hasFileRecord) files.put(file, key);
    for (const oldKey of (await listKeysOldestFirst(drafts)).slice(0, -MAX_DRAFTS)) {
      drafts.delete(oldKey);
      files.delete(oldKey);
    }
  }).then(() => (savedFile = file));

export const eraseDrafts = () => runTransaction((...stores) => stores.forEach((store) => store.clear()));
