# Where Debian 13 differs from the lists.
s/^libfuse3-3$/libfuse3-4/
s/^node-llhttp$/libllhttp-dev/
s/^sudo$/sudo\nsudo-rs/
