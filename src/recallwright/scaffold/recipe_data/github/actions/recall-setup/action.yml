name: Set up Recallwright
description: Installs Python, the requirements and a browser.

inputs:
  requirements:
    description: The requirements file.
    default: .github/recall-requirements.txt
  browser:
    description: Whether a browser is needed.
    default: "true"

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        cache: pip
        cache-dependency-path: ${{ inputs.requirements }}
    - run: python -m pip install --requirement "$REQUIREMENTS"
      shell: bash
      env:
        REQUIREMENTS: ${{ inputs.requirements }}
    - if: inputs.browser == 'true'
      run: recallwright browser --headless
      shell: bash
