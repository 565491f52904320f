apiVersion: v1
kind: Plugin
metadata:
  author: witcell
  name: standin
  version: 0.1.0
  label: { en_US: Stand-in }
  description: { en_US: "A knowledge engine, a runner and a tool for tests" }
spec:
  config:
    - { name: api_key, type: string, label: { en_US: Key }, required: false, default: sk-plugin-secret }
  components:
    KnowledgeEngine: { fromFiles: [engine.yaml] }
    Runner: { fromFiles: [runner.yaml] }
    Tool: { fromFiles: [tool.yaml] }
execution:
  python: { path: main.py, attr: StandIn }
