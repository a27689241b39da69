//! The agents' own interfaces: in panes, taken over, and with `--native`.
