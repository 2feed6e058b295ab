FROM node:22-slim
WORKDIR /app
COPY package*.json ./
RUN npm install --ignore-scripts
COPY tsconfig.json ./
COPY src src
RUN npm run build
ENV HOST=0.0.0.0
USER node
CMD ["node", "dist/main.js"]
