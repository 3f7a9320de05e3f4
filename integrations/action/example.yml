# Reviews each pull request, and puts the review in the job's summary. docs/ci.md explains it.
name: Review
on: pull_request

permissions:
  contents: read

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2
          persist-credentials: false
      # The variables name your copy of windlass, and the commit of it that you trust.
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.WINDLASS_REPOSITORY }}
          ref: ${{ vars.WINDLASS_COMMIT }}
          path: .windlass-action
          persist-credentials: false
      - id: windlass
        uses: ./.windlass-action
        with:
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
          prompt: Review the change that `git diff HEAD^` shows. List only real faults.
          sandbox: read-only
          codex-args: --timeout 15m --max-cost 2
      - env:
          REVIEW: ${{ steps.windlass.outputs.final-message }}
        run: printf '%s\n' "$REVIEW" >>"$GITHUB_STEP_SUMMARY"
