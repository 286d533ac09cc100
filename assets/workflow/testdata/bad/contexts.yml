on:
  schedule: [{ cron: "0 7 * * 1", timezone: Mars/Olympus }, { cron: "CRON_TZ=UTC 0 7 * * 1", timezone: UTC }]
  workflow_dispatch: { inputs: { tag: { default: "${{ github.run_id }}" } } }
env: { TOKEN: "${{ secrets.TOKEN }}", HEADER: "Bearer ${{ secrets.TOKEN }}", OS: "${{ runner.os }}" }
jobs:
  build:
    runs-on: self-hosted
    if: ${{ inputs.tag }} && ${{ true }}
    outputs: { file: "${{ steps.make.output }}" }
    steps:
      - id: make
        if: env.TOKEN != '' && steps.later.outcome == 'success'
        run: |
          echo ${{ inputs.tga }} ${{ vars.REGION }} ${{ github.event.pull_request.title }}
          echo ${{ matrix.os }} ${{ needs.test.result }} ${{ failure() }} ${{ hashFiles('*') }}
          echo "::set-output name=a::b" $GITHUB_SHA ${{ secrets.TOKEN }} ${{ 'open }}
      - { id: later, uses: akm/command, with: { ref: "commands/${{ inputs.tag }}" } }
  test:
    needs: build
    if: matrix.os || needs.build.outputs.flie
    runs-on: ${{ matrix.os }}
    strategy: { matrix: { os: [self-hosted, ubuntu-latest] } }
    steps: [run: ls]
  remote:
    runs-on: [self-hosted, gpu]
    strategy: { matrix: { a: [1], exclude: [{ b: 1 }] } }
    steps: [run: "cd ${{ github.workspace }}"]
  call:
    uses: ./../outside.yml
    runs-on: self-hosted
    secrets: { key: literal }
