# What the jobs import, for `snakemake --sdm conda`. A lower bound is that of pyproject.toml or,
# where conda-forge is behind PyPI, its newest release for Python 3.14.
# Reading the corpus and embedding it run outside: see docs/performance.md.
channels:
  - conda-forge
dependencies:
  - python>=3.14
  - jinja2>=3.1.6
  - matplotlib-base>=3.11
  - nltk>=3.10
  - numba>=0.65
  - numpy>=2.4
  - pandas>=3.0
  - platformdirs>=4.13
  - pyarrow>=24
  - pydantic>=2.13
  - pyyaml>=6.0
  - regex>=2026.4.4
  - scikit-learn>=1.9
  - scipy>=1.17
  - tqdm>=4.70
  - xlsxwriter>=3.2
