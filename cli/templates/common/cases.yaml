# `witcell test` runs these, each on storage of its own.
- name: greets a stranger
  operation: greet
  input: { name: Ada }
  output: Hello, Ada!

- name: counts visits when it may
  operation: greet
  input: { name: Ada }
  grants: [storage.kv]
  storage: { visits/Ada: 2 }
  output: Hello, Ada! This is visit 3.
  stored: { visits/Ada: 3 }
