version: "2"
linters:
  enable: [errorlint, gocritic, misspell, revive, unconvert, unparam]
  settings:
    misspell:
      ignore-rules: [nmae] # the normalised mean absolute error
    staticcheck:
      dot-import-whitelist: [github.com/mmcloughlin/avo/build]
  exclusions:
    rules:
      # avo is meant to be imported so, to make a generator read like assembly.
      - { path: simdgen/, text: dot-imports }
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
