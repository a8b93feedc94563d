#!/bin/sh
# Print the named environment variables, with paths cut to their scheme and last part.
cat > /dev/null
for name; do
    printf '%s\t%s\n' "$name" "$(printenv "$name" | sed 's|:/[^/].*/|:/.../|')"
done
