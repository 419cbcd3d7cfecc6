# Runs one task for each package, and keeps each result as a patch. Save it as .github/workflows/pairls.yml.
name: pairls in bulk

on:
  workflow_dispatch:
    inputs:
      task:
        description: What to do in each package
        required: true

permissions:
  contents: read

jobs:
  run:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      max-parallel: 4
      matrix:
        package: [api, cli, web]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install pairls
        env:
          SOURCE: ${{ vars.PAIRLS_REPOSITORY }}
        run: cargo install --locked --git "$SOURCE" pairls
      - name: Do the task
        working-directory: ${{ matrix.package }}
        # The task is passed as a variable, so that the shell never reads it as code.
        env:
          TASK: ${{ inputs.task }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: printf %s "$TASK" | pairls run --yes --max-time 1800 --max-cost 5 --patch "$RUNNER_TEMP/change.patch" -
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: patch-${{ matrix.package }}
          path: ${{ runner.temp }}/change.patch
