on: workflow_dispatch
jobs:
  main:
    runs-on: self-hosted
    steps:
      - { id: version, run: cat VERSION }
      - uses: workflows/release
        with: { tag: { from: "${{ steps.version.output }}" } }
