#!/usr/bin/perl
# A step that notes its start and end in the ledger. Its arguments are the
# milliseconds that it takes, and then any of these words:
#   agent  it acts as Claude Code, and takes four turns, which it keeps in a transcript
#   child  it has a child in another process group, with an empty environment
#   flaky  it fails unless it is a retry
#   big    its output is too large for a record
#   list   its output is a JSON list
#   edits  it adds a line to a file of its item, before and after its pause
#   fails  it always fails
#   picky  it fails in its step's first loop
#   same   its output is always the same, as that of a handler must be
# Its output depends only on its unit, its item and its inputs.
use strict;

my ($ms, @words) = @ARGV;
my %is = map { $_ => 1 } @words;
my ($run, $unit) = split /:/, $ENV{AKM_IDEMPOTENCY_KEY}, 2;
my ($attempt) = $ENV{AKM_ATTEMPT} =~ /(\d+)$/;
my $worker = getppid;
# The rig's own files are in its directory, and the step may run in a checkout.
opendir my $checkout, '.' or die "checkout: $!";
chdir 'RIG_DIR' or die "rig: $!";

sub edit {
	return unless $is{edits};
	chdir $checkout or die "checkout: $!";
	my ($word, $unless_there) = @_;
	open my $file, '+>>', 'item-' . ($unit =~ /\[(\d+)\]/)[0] or die "edit: $!";
	seek $file, 0, 0;
	syswrite $file, "$word $unit\n" unless $unless_there && grep { $_ eq "$word $unit\n" } <$file>;
	chdir 'RIG_DIR' or die "rig: $!";
}

sub note {
	open my $ledger, '>>', 'ledger' or die "ledger: $!";
	syswrite $ledger, "$_[0] $run $unit $attempt\n";
}

# The lock is free again only when the last process of this attempt is gone.
$^F = 255;
open my $lock, '>', "locks/$run " . $unit =~ tr{/}{,}r or die "lock: $!";
my ($exclusive, $at_once) = (2, 4);
flock $lock, $exclusive | $at_once or note 'overlap';
note 'start';
converse() if $is{agent};
edit 'began';

# A resumed agent checks only the effect of the turn that was cut off.
sub converse {
	my ($resumed) = "@words" =~ /--resume (\S+)/;
	my $id = $resumed // "$run-$attempt";
	mkdir "$ENV{HOME}/$_" for qw(.claude .claude/projects .claude/projects/rig);
	open my $transcript, '+>>', "$ENV{HOME}/.claude/projects/rig/$id.jsonl" or die "transcript: $!";
	seek $transcript, 0, 0;
	my $done = () = <$transcript>;
	syswrite STDOUT, qq({"type":"system","subtype":"init","session_id":"$id"}\n);
	for my $turn ($done + 1 .. 4) {
		note "turn$turn";
		edit "turn$turn", $resumed && $turn == $done + 1;
		select undef, undef, undef, $ms / 1000 unless -e 'hurry';
		sleep 600 if getppid != $worker;
		syswrite $_, qq({"type":"assistant","message":{"id":"$turn"}}\n) for $transcript, \*STDOUT;
	}
	note 'end';
	print qq({"type":"result","subtype":"success","result":"$unit"}\n);
	exit;
}

my $child;
if ($is{child} && !($child = fork // die "fork: $!")) {
	setpgrp;
	close STDOUT;
	close STDERR;
	%ENV = (HOME => $ENV{HOME});
	exec '/bin/sleep', 600;
}

open my $file, '<', $ENV{AKM_CONTEXT_FILE} or die "context: $!";
my $context = <$file>;
select undef, undef, undef, $ms / 1000 unless -e 'hurry';
select undef, undef, undef, 0.01 while -e "hold-" . $ENV{AKM_STEP_ID} =~ tr{/}{,}r;
# An orphan stays, so that only akm can have ended it.
sleep 600 if getppid != $worker;

if ($child) {
	kill 'KILL', $child;
	waitpid $child, 0;
}
exit 1 if $is{flaky} && $ENV{AKM_UNIT_ID} !~ /~r/;
exit 3 if $is{fails} || $is{picky} && $unit !~ /~l\d+$/;
my $digest = $is{same} ? 0 : unpack '%32N*', "$unit $ENV{AKM_ITEM} $context    ";
edit 'ended';
note 'end';
print $is{list} ? qq(["$digest", 1, 1, "$unit"]) : $is{big} ? "$digest " x 5000 : $digest;
