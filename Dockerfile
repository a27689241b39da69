# An image for `magui discord` and `magui serve`. docs/installing.md says how to run it.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /built

FROM node:24-bookworm-slim
# The npm packages of the agent CLIs.
ARG AGENTS="@anthropic-ai/claude-code @openai/codex"
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates gh git tini \
    && rm -rf /var/lib/apt/lists/*
RUN npm install --global $AGENTS && npm cache clean --force
COPY --from=build /built/bin/magui /usr/local/bin/

# Logins, runs and rooms are all in the home folder.
USER node
RUN mkdir /home/node/project
WORKDIR /home/node/project
VOLUME /home/node
EXPOSE 7420
# A run's processes outlive the command that started them, so something has to reap them.
ENTRYPOINT ["tini", "--", "magui"]
CMD ["discord"]
