# Not an agent: the older gh of Debian 12, under another name. It uses the settings of gh.sh.
package='gh=2.23.0*'

install_agent() {
    (cd "$prefix" && apt-get download -qq "$package" && dpkg-deb -x gh_*.deb .)
    ln -sfn ../pkgs/gh-debian/usr/bin/gh "$dir/bin/gh-debian"
}
