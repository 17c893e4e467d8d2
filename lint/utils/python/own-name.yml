# A callee named like a function around it. Recursion in `wait_for_server` is not a delay.
id: python-own-name
language: python
rule:
  all:
    - any: [{ kind: identifier, pattern: $CALLEE }, pattern: self.$CALLEE, pattern: cls.$CALLEE]
    - inside: { stopBy: end, kind: function_definition, has: { field: name, pattern: $CALLEE } }
