# From the root of a clone: conda env create -f environment.yml
# The dependencies are those of pyproject.toml, at the versions in constraints.txt.
name: calib
channels: [conda-forge]
dependencies:
  - python=3.14
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[local]
