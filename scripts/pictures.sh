# shellcheck shell=bash
# What the scripts that draw the manual's pictures share. They set `socket` to the path of a private tmux socket.

need_picture_tools() {
    need tmux tmux
    need fc-list fontconfig
    [[ -n $(fc-list 'DejaVu Sans Mono:style=Oblique') ]] || need 'the DejaVu fonts' fonts-dejavu
    need_python_tools
}

screen() { tmux -u -S "${socket:?}" -f /dev/null "$@"; }

# wait_for REGEX: waits until the screen matches.
wait_for() {
    for _ in {1..1200}; do
        [[ $(screen capture-pane -p) =~ $1 ]] && return
        sleep 0.1
    done
    screen capture-pane -p >&2
    echo "$0: the screen never showed: $1" >&2
    exit 1
}

# Types the text at the pace of a person.
type_slowly() {
    for ((i = 0; i < ${#1}; i++)); do
        screen send-keys -l -- "${1:i:1}"
        sleep 0.04
    done
}
