on:
  schedule: [{ cron: "0 7 * * 1", timezone: Asia/Tokyo }]
  workflow_call:
    inputs: { go-version: { type: string, default: stable } }
    secrets: { token: { description: For the registry, required: true } }
    outputs: { url: { description: Where it went, value: "${{ jobs.test.outputs.url }}" } }
jobs:
  plan:
    runs-on: self-hosted
    if: github.event_name != 'schedule'
    outputs: { list: "${{ steps.test.outputs.list }}" }
    steps: [{ id: test, run: ls, shell: python }]
  test:
    needs: plan
    runs-on: self-hosted
    continue-on-error: ${{ matrix.new }}
    env: { TOKEN: "${{ secrets.token }}" }
    outputs: { url: none }
    strategy:
      fail-fast: false
      max-parallel: 2
      matrix: { part: "${{ fromJSON(needs.plan.outputs.list) }}", new: [true] }
    steps:
      - { id: test, if: always(), run: "go test ${{ matrix.part }}", shell: "bash -l {0}" }
  ship:
    uses: ./workflows/ship.yml
    with: { go: "${{ inputs.go-version }}" }
    secrets: { key: "${{ secrets.token }}" }
