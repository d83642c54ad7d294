# Three processes look up a user and hash a password. The argument is the hash's rounds.
use strict;
use warnings;
use Time::HiRes qw(sleep time);

my ($salt, $seconds) = ("\$6\$rounds=$ARGV[0]\$pepper", 1.3);
pipe my $counts, my $report or die "pipe: $!";
for (1 .. 3) {
    next if fork // die "fork: $!";
    my ($end, $done) = (time + $seconds, 0);
    while (time < $end) {
        sleep 0.002 + rand 0.004;
        crypt "password$done", $salt or die "crypt: $!";
        $done++;
    }
    print $report "$done\n";
    exit;
}
close $report;
my $total = 0;
$total += $_ while <$counts>;
1 while wait > 0;
printf "%.1f items a second\n", $total / $seconds;
