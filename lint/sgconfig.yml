ruleDirs: [rules]
utilDirs: [utils]
testConfigs:
  - testDir: tests

# A rule has one language. TSX can read JavaScript and TypeScript too, so one rule serves all.
languageGlobs:
  tsx: ["*.js", "*.jsx", "*.mjs", "*.cjs"]
# TSX takes the cast `<T>value` for a tag, and can lose the rest of the file. So a TypeScript
# file that has one is given to it a top-level statement at a time.
languageInjections:
  - hostLanguage: typescript
    injected: tsx
    rule:
      pattern: $CONTENT
      any:
        - { kind: program, not: { matches: has-cast } }
        - { regex: \b(catch|then)\b, inside: { kind: program, matches: has-cast } }
    utils:
      has-cast:
        has: { stopBy: end, kind: type_assertion }
