ruleDirs: [rules]
utilDirs: [utils]
testConfigs:
  - testDir: tests

# A rule has one language. TSX can read JavaScript and TypeScript too, so one rule serves all.
languageGlobs:
  tsx: ["*.js", "*.jsx", "*.mjs", "*.cjs"]
# TSX takes the cast `<T>value` for a tag, and can lose the rest of the file. So it gets a
# TypeScript file one top-level statement at a time.
languageInjections:
  - hostLanguage: typescript
    injected: tsx
    rule:
      pattern: $CONTENT
      regex: \b(catch|then)\b
      inside: { kind: program }
