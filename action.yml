name: windlass
description: Run `windlass exec` on a prompt, with the task inputs of openai/codex-action.

inputs:
  prompt:
    description: The task. Give this or prompt-file.
  prompt-file:
    description: A file that holds the task.
  output-file:
    description: A file to write the answer to.
  output-schema:
    description: A JSON Schema that the answer must fit. Give at most one of this and output-schema-file.
  output-schema-file:
    description: A file that holds such a schema.
  model:
    description: The model. Its name chooses the provider if both keys are given.
  effort:
    description: The model's reasoning effort.
  working-directory:
    description: The folder to work in, if not the workspace.
  sandbox:
    description: read-only, workspace-write or danger-full-access.
    default: workspace-write
  codex-args:
    description: More flags for `windlass exec`, as a JSON array or as words with shell quotes. Nothing is expanded.
  openai-api-key:
    description: The key for OpenAI, or for an endpoint that ends in /responses or /chat/completions.
  anthropic-api-key:
    description: The key for Anthropic, or for an endpoint that ends in /messages.
  endpoint:
    description: The whole URL for model requests, ending in /responses, /chat/completions or /messages.
  responses-api-endpoint:
    description: Another name for endpoint.
  binary:
    description: The windlass to run, as a path or a name on PATH. Without it, cargo builds one from this action's source.
  codex-home:
    description: A folder with a config.toml, rules or skills.
  allow-users:
    description: Who may start a run without write access to the repository. Names with commas between, or *.
  github-token:
    description: The token with which write access is checked. windlass does not get it.
    default: ${{ github.token }}
  safety-strategy:
    description: Only unsafe is supported, which a sandbox of danger-full-access needs.
  # Declared so that they fail the step. The runner only warns of an input that it does not know.
  codex-user:
    description: Not supported.
  codex-version:
    description: Not supported.
  allow-bots:
    description: Not supported.
  allow-bot-users:
    description: Not supported.

outputs:
  final-message:
    description: The answer.
    value: ${{ steps.run.outputs.final-message }}

runs:
  using: composite
  steps:
    - id: run
      shell: bash
      run: exec python3 -I "$GITHUB_ACTION_PATH/integrations/action/run.py"
      env:
        INPUT_PROMPT: ${{ inputs.prompt }}
        INPUT_PROMPT_FILE: ${{ inputs.prompt-file }}
        INPUT_OUTPUT_FILE: ${{ inputs.output-file }}
        INPUT_OUTPUT_SCHEMA: ${{ inputs.output-schema }}
        INPUT_OUTPUT_SCHEMA_FILE: ${{ inputs.output-schema-file }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_EFFORT: ${{ inputs.effort }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_SANDBOX: ${{ inputs.sandbox }}
        INPUT_CODEX_ARGS: ${{ inputs.codex-args }}
        INPUT_OPENAI_API_KEY: ${{ inputs.openai-api-key }}
        INPUT_ANTHROPIC_API_KEY: ${{ inputs.anthropic-api-key }}
        INPUT_ENDPOINT: ${{ inputs.endpoint }}
        INPUT_RESPONSES_API_ENDPOINT: ${{ inputs.responses-api-endpoint }}
        INPUT_BINARY: ${{ inputs.binary }}
        INPUT_CODEX_HOME: ${{ inputs.codex-home }}
        INPUT_ALLOW_USERS: ${{ inputs.allow-users }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_SAFETY_STRATEGY: ${{ inputs.safety-strategy }}
        INPUT_CODEX_USER: ${{ inputs.codex-user }}
        INPUT_CODEX_VERSION: ${{ inputs.codex-version }}
        INPUT_ALLOW_BOTS: ${{ inputs.allow-bots }}
        INPUT_ALLOW_BOT_USERS: ${{ inputs.allow-bot-users }}
