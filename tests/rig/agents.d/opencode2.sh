# OpenCode 2, as `opencode2`. It reads the settings that opencode.sh writes.
package=@opencode/cli@2.2.5

# The package's install script runs the program, so link the platform's build instead.
install_agent() {
    local build
    build=@opencode/cli-linux-$(node -p process.arch)
    npm install --prefix "$prefix" --save-exact --ignore-scripts --no-audit --no-fund --loglevel=error "$build@${package##*@}"
    ln -sfn "../pkgs/opencode2/node_modules/$build/bin/opencode" "$dir/bin/opencode2"
}
