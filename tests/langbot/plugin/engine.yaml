apiVersion: v1
kind: KnowledgeEngine
metadata: { name: whole, label: { en_US: Whole files }, description: { en_US: Finds files by substring } }
spec:
  creation_schema: [{ name: note, type: string, label: { en_US: Note }, required: false, default: "" }]
  retrieval_schema: [{ name: top_k, type: integer, label: { en_US: Results }, required: false, default: 5 }]
execution:
  python: { path: main.py, attr: Whole }
