load_from:
  - python_module: pipelines.definitions
