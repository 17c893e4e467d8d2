# A callee named like a definition around it. Recursion in `waitForServer` is not a delay.
id: javascript-own-name
language: tsx
rule:
  all:
    - any: [{ kind: identifier, pattern: $CALLEE }, pattern: this.$CALLEE]
    - inside:
        stopBy: end
        any: [has: { field: name, pattern: $CALLEE }, has: { field: key, pattern: $CALLEE }]
