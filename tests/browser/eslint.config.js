export { default } from "../../server/console/eslint.config.js";
