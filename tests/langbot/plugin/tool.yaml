apiVersion: v1
kind: Tool
metadata: { name: idle, label: { en_US: Idle }, description: { en_US: Does nothing } }
spec: { parameters: { type: object, properties: {} }, llm_prompt: Does nothing }
execution:
  python: { path: main.py, attr: Idle }
