name: truce
description: Truce's own program, on the stack files in stacks/
runtime: go
options:
  refresh: always
