- name: reads a reply
  operation: rate
  input: { currency: EUR }
  grants: [net.fetch]
  fetch: [{ url: "https://rates.example/EUR", body: { rate: 1.25 } }]
  output: 1.25

- name: sees a status
  operation: rate
  input: { currency: XXX }
  grants: [net.fetch]
  fetch: [{ url: "https://rates.example/XXX", status: 404 }]
  error: PLUGIN_WORKER_REQUEST_FAILED
  message: status 404

- name: reaches no host without its grant
  operation: rate
  input: { currency: EUR }
  grants: [net.fetch, "host:127.0.0.1"]
  error: PLUGIN_WORKER_REQUEST_FAILED
  message: no reply

- name: searches the workspace
  operation: search
  input: { query: 退款政策 }
  grants: [knowledge.*]
  workspace:
    - operation: knowledge.base.retrieve
      arguments: { kb_uuid: help, query: 退款政策 }
      result: [{ id: 七天 }]
  output: [七天]

- name: is told of a denial
  operation: search
  input: { query: tea }
  error: PLUGIN_WORKER_REQUEST_FAILED
  message: permission_denied

- name: reads and writes blobs
  operation: shout
  input: { blob: "blob:note" }
  blobs: { note: note.txt }
  grants: [storage.blob]
  output: TEA 茶

- name: scans, lists and deletes keys
  operation: tidy
  input: { prefix: old/ }
  grants: [storage.kv]
  storage: { old/a: 10, old/b: 2, new/c: 3 }
  output: 12
  stored: { old/a: null, old/b: null, new/c: 3 }

- name: crashes with its message
  operation: explode
  input: { message: no good }
  error: PLUGIN_WORKER_CRASHED
  message: no good

- name: keeps a long integer
  operation: copy
  input: { key: a }
  grants: [storage.kv]
  storage: { a: [9007199254740993, 1.5] }
  output: null
  stored: { copy: [9007199254740993, 1.5] }
