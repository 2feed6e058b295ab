import { credentials, status, type ServiceError } from "@grpc/grpc-js";

import { Refusal } from "./errors.js";
import { CatalogClient, type CartLine, type Product, type Quote } from "./gen/shop/v1/catalog.js";

const client = new CatalogClient(process.env.CATALOG_ADDRESS ?? "127.0.0.1:50051", credentials.createInsecure());

export async function listProducts(): Promise<Product[]> {
  const response = await reply<{ products: Product[] }>((done) => client.listProducts({}, done));
  return response.products;
}

export function getProduct(sku: string): Promise<Product> {
  return reply((done) => client.getProduct({ sku }, done));
}

export function priceCart(lines: CartLine[]): Promise<Quote> {
  return reply((done) => client.priceCart({ lines }, done));
}

function reply<T>(call: (done: (error: ServiceError | null, response: T) => void) => void): Promise<T> {
  return new Promise((resolve, reject) => {
    call((error, response) => {
      if (!error) resolve(response);
      else reject(error.code === status.NOT_FOUND ? new Refusal(404, error.details) : error);
    });
  });
}
