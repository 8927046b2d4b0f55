- id: craspell
  name: craspell
  description: Check Chinese spelling.
  entry: craspell check
  language: python
  files: (?i)\.(md|markdown|mdx|txt|srt|vtt|html?|tex|rst|ipynb|po)$
  exclude: (?i)(^|/)(CMakeLists|requirements|robots)\.txt$  # source code
  require_serial: true  # one process loads the model once, and uses every core
