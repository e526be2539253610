import { createSchedulingApi } from "../lib/http/scheduling-api.ts";
import { deployedApi } from "../lib/lambda/deployed-api.ts";

export const handler = deployedApi(createSchedulingApi);
