# Three processes prepare entries, and lock a journal while they add each and await its receipt.
# Usage: journal.pl shared|own
use strict;
use warnings;
use Digest::SHA qw(sha512_hex);
use Fcntl qw(:flock);
use Time::HiRes qw(usleep);

my $block = 'x' x 100_000;
for my $worker (1 .. 3) {
    next if fork // die "fork: $!";
    my $name = $ARGV[0] eq 'shared' ? 'journal' : "journal.$worker";
    open my $journal, '>>', $name or die "$name: $!";
    for my $entry (1 .. 250) {
        my $digest = sha512_hex($block, $block, $entry);
        flock $journal, LOCK_EX or die "flock: $!";
        print $journal sha512_hex($block, $digest), "\n";
        usleep 1500;
        flock $journal, LOCK_UN or die "flock: $!";
    }
    exit;
}
while (wait > 0) {
    die "a worker failed" if $?;
}
