apiVersion: langbot/v1
kind: Runner
metadata: { name: echo, label: { en_US: Echo }, description: { en_US: Repeats its input } }
spec: { usages: [agent], capabilities: {}, permissions: {}, config: [] }
execution:
  python: { path: main.py, attr: Echo }
