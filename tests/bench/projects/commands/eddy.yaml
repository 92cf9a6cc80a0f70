# Steps that do nothing, one after the other. The benchmark writes idle.py and python.txt.
name: commands

workflows:
  shell:
    params: { count: int }
    steps:
      - for_each:
          in: "{{ range(params.count) | list }}"
          concurrency: 1
          steps:
            - shell: "true"
  python:
    params: { count: int }
    steps:
      - for_each:
          in: "{{ range(params.count) | list }}"
          concurrency: 1
          steps:
            - python: { file: idle.py, interpreter: { file: python.txt } }
