# From the repository's root: docker build -f deploy/Dockerfile -t fountain .
FROM node:26-slim AS build
WORKDIR /app
COPY . .
RUN npm ci && npm prune --omit=dev --ignore-scripts

FROM node:26-slim
WORKDIR /app
COPY --from=build /app/package.json /app/schema.sql ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/data data
COPY --from=build /app/public public
COPY --from=build /app/dist dist
RUN install -d -o node -g node /state
ENV MODEL_CACHE_DIR=/state/models
ENV STATE_DIR=/state
USER node
ENTRYPOINT ["node", "/app/dist/cli.js"]
