import { createApi } from "../lib/http/api.ts";
import { deployedApi } from "../lib/lambda/deployed-api.ts";

export const handler = deployedApi(createApi);
