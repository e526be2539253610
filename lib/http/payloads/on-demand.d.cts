export function requireAjv(): {
  Ajv: typeof import("ajv").Ajv;
  Ajv2019: typeof import("ajv/dist/2019.js").Ajv2019;
  Ajv2020: typeof import("ajv/dist/2020.js").Ajv2020;
  Ajv04: typeof import("ajv-draft-04").default;
  addFormats: typeof import("ajv-formats").default;
};
