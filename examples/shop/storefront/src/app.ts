import express from "express";

import { handleError } from "./errors.js";
import { checkout } from "./routes/checkout.js";
import { orders } from "./routes/orders.js";
import { products } from "./routes/products.js";

export const app = express();

app.use(express.json());
app.use("/api/products", products);
app.use("/api/checkout", checkout);
app.use("/api/orders", orders);
app.use(handleError);
