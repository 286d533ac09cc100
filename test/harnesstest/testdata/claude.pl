#!/usr/bin/perl
# A stand-in for Claude Code. It has a shell tool, calls the model at $MODEL_URL,
# and keeps, resumes and branches its conversations as the real one does.
use strict;
use File::Path 'make_path';
use HTTP::Tiny;
use JSON::PP;

$| = 1;
my %flag = map { $ARGV[$_] => $ARGV[$_ + 1] // '' } grep { $ARGV[$_] =~ /^-/ } 0 .. $#ARGV;
my $dir = "$ENV{HOME}/.claude/projects/here";
my $resumed = $flag{'--resume'};
my $id = $resumed && !exists $flag{'--fork-session'} ? $resumed : sprintf '%08x-%d', rand 2**32, $$;
if (!exists $flag{'-p'}) {
	print "@ARGV in $ENV{PWD}$ENV{CLAUDE_CONFIG_DIR}\n";
	exit;
}

my @records;
if ($resumed) {
	open my $file, '<', "$dir/$resumed.jsonl" or die "No conversation found with session ID: $resumed\n";
	@records = map { eval { decode_json $_ } } <$file>;
}
($id, @records) = ("afresh-$$") if $ENV{FORGETS};
make_path $dir;
open my $transcript, '>>', "$dir/$id.jsonl" or die "transcript: $!";
sub keep { syswrite $transcript, encode_json($_) . "\n" for @_ }
sub event { print encode_json({ session_id => $id, @_ }), "\n" }
sub add { push @records, $_[0]; keep $_[0] }

keep @records if $id ne $resumed;
event type => 'system', subtype => 'init';
add { type => 'user', chat => { role => 'user', content => do { local $/; <STDIN> } } };
my @tools = map { { function => { name => $_ } } } split /,/, $flag{'--tools'} // 'Bash,Edit,Read';
while (1) {
	my $body = encode_json { model => $flag{'--model'}, tools => \@tools, messages => [map { $_->{chat} } @records] };
	my $answer = HTTP::Tiny->new(timeout => 600)->post($ENV{MODEL_URL}, { content => $body });
	if (!$answer->{success}) {
		event type => 'result', is_error => \1, api_error_status => 0 + $answer->{status}, result => "API Error: $answer->{status}";
		exit 1;
	}
	my $reply = decode_json $answer->{content};
	my $chat = $reply->{choices}[0]{message};
	my $usage = { input_tokens => $reply->{usage}{prompt_tokens}, output_tokens => $reply->{usage}{completion_tokens} };
	my $message = { id => $reply->{id}, model => $reply->{model}, usage => $usage, content => [{ type => 'text', text => $chat->{content} }] };
	add { type => 'assistant', message => $message, chat => $chat };
	event type => 'assistant', message => $message;
	if (!$chat->{tool_calls}) {
		event type => 'result', subtype => 'success', result => $chat->{content};
		exit;
	}
	my $command = decode_json($chat->{tool_calls}[0]{function}{arguments})->{command};
	add { type => 'user', chat => { role => 'tool', content => scalar qx($command) } };
}
