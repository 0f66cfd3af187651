# As loads.py, but compiling is slow, so `other` stands for each new function.
sub answer { say 'ready'; $*OUT.flush; $*IN.get }
sub old { answer }
sub other { answer }

my $name = 'old';
$name = $name eq 'old' ?? old() !! other() while $name;
