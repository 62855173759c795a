# Not run by the project's tests. Build from the repository's root:
#   docker build -f docs/deploy/Dockerfile -t spanward .
FROM node:24-slim AS build
WORKDIR /app
COPY . .
RUN npm ci && npm prune --omit=dev --ignore-scripts
# The optional client, for the kafka receiver and exporter.
RUN npm install --prefix /opt/kafka --no-audit --no-fund @platformatic/kafka@2.15

FROM node:24-slim
WORKDIR /app
COPY --from=build /app/package.json /app/config.example.yaml ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /opt/kafka/node_modules /opt/kafka/node_modules
ENV NODE_PATH=/opt/kafka/node_modules
COPY --from=build /app/dist dist
COPY --from=build /app/pipelines pipelines
COPY --from=build /app/src/dashboard/static src/dashboard/static
RUN install -d -o node -g node -m 700 /var/lib/spanward
USER node
ENV SPANWARD_STATE_DIR=/var/lib/spanward SPANWARD_GRPC_ENDPOINT=0.0.0.0:4317 SPANWARD_HTTP_ENDPOINT=0.0.0.0:4318
VOLUME /var/lib/spanward
EXPOSE 4317 4318
ENTRYPOINT ["node", "dist/src/cli/main.js"]
CMD ["run", "--config", "config.example.yaml"]
