version: "2"
run:
  build-tags: [lab, labfull, bench]
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, nilnesserr, unconvert, usestdlibvars, wastedassign]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
