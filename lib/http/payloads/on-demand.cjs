// Only a JSON Schema needs Ajv, and only CommonJS can load it on first use without making the construct async.

exports.requireAjv = () => ({
  Ajv: require("ajv").Ajv,
  Ajv2019: require("ajv/dist/2019.js").Ajv2019,
  Ajv2020: require("ajv/dist/2020.js").Ajv2020,
  Ajv04: require("ajv-draft-04").default,
  addFormats: require("ajv-formats").default,
});
