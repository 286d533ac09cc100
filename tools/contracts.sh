#!/bin/sh
# Runs the tests that prove each contract, and prints a line for it. A test that
# is skipped, or no longer exists, fails its contract.
set -u
cd "$(dirname "$0")/.."

status=0
while IFS='|' read -r contract package tests; do
	output=$(go test -v -run "^($(echo "$tests" | tr ' ' '|'))\$" "./$package" 2>&1 </dev/null)
	verdict=ok
	for test in $tests; do
		printf '%s\n' "$output" | grep -q "^--- PASS: $test " || verdict=FAIL
	done
	if [ $verdict = FAIL ]; then
		printf '%s\n' "$output" >&2
		status=1
	fi
	printf '%-4s  %-36s  %s: %s\n' $verdict "$contract" "$package" "$tests"
done <<'END'
equal requests from all entry points|test/e2e|TestEveryEntryPointGivesTheSameRequest
cascade order|resolver|TestEachLayerWinsOnlyOverFartherOnes
tool denial|test/e2e|TestAToolDenialIsExplicitWhicheverBundleAsked
frontmatter|test/e2e|TestFrontmatterNeverReachesAModel
$ARGUMENTS|test/e2e|TestArgumentsExpandExactlyOnce
model maps|test/e2e|TestInstalledDefaultsOverlaysProfilesOverridesUnmappedAliasesAndExactIDs
all engines|lowering|TestEachSettingIsCarriedOrReported TestModelPersonaAndWholePromptArrive
scheduling shapes|resolver|TestEachSchedulingShapeGivesItsBindings
migration parity|test/e2e|TestMigrationParityOfPreviewAndApplyInEveryBundle
equal IR from both formats|resolver|TestEquivalentMarkdownAndYAMLFreezeTheSamePortablePlan
frozen resume|test/e2e|TestResumeAfterEveryProcessDiedUsesTheFrozenPromptAndModel
untouched native files|test/e2e|TestNativeBundlesAreUnchangedByListingLintingAndRunning
END
exit $status
