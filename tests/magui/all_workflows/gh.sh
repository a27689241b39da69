#!/bin/sh
# GitHub with one pull request, on which bob has opened a thread. All that it is sent goes into hub/writes, a line
# each, and what it answers is read from there.
hub=$SANDBOX/hub
own='"viewerDidAuthor": true, "author": {"login": "me"}, "url": "own"'

# The bodies of one kind of write, without their opening braces.
written() {
  while read -r kind body; do
    if [ "$kind" = "$1" ]; then printf '%s\n' "${body#?}"; fi
  done <"$hub/writes"
}

comments() {
  written "$1" | while read -r body; do printf '%s{%s, %s\n' "$2" "$own" "$body"; done
}

threads() {
  resolved=false
  [ -z "$(written graphql)" ] || resolved=true
  request='{"fullDatabaseId": "7", "url": "asked", "author": {"login": "bob"}, "authorAssociation": "OWNER", "body": "Mend it."}'
  printf '{"id": "T", "path": "new.txt", "isResolved": %s, "comments": {"nodes": [%s %s]}}\n' \
    "$resolved" "$request" "$(comments replies ,)"
  written reviews | while read -r body; do
    inline=${body#*'"comments":[{'}
    printf '{"path": "new.txt", "comments": {"nodes": [{%s, %s-->"}]}}\n' "$own" "${inline%%'-->"'*}"
  done
}

case $* in
'pr view 1 '*)
  echo '{"number": 1, "title": "A change", "state": "OPEN", "url": "https://github.invalid/acme/demo/pull/1",
    "author": {"login": "ann"}, "baseRefName": "main", "headRefName": "topic",
    "headRepository": {"name": "demo"}, "headRepositoryOwner": {"login": "acme"}}' ;;
*/pulls/1) printf '{"state": "open", "head": "%s"}\n' "$(git --git-dir="$hub/acme/demo.git" rev-parse topic)" ;;
*/status\?*) echo '{"context": "build", "state": "success"}' ;;
*/check-runs\?* | */actions/runs\?* | */branches/main*) ;;
*.reviewThreads.nodes*) threads ;;
*.reviews.nodes*) comments reviews ;;
*.comments.nodes*) comments comments ;;
*' --input - '*)
  path=$9 body=$(cat)
  # A sender that was killed has sent nothing.
  [ -n "$body" ] || exit 1
  printf '%s %s\n' "${path##*/}" "$body" >>"$hub/writes"
  printf 'HTTP/2.0 200 OK\r\n\r\n{}' ;;
*) echo "gh: unknown command: $*" >&2; exit 1 ;;
esac
