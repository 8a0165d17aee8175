// An attribute's name and value, as a prototype's traits show them.

import { measured } from "./format.js";

export const AttributeName = ({ item }) => item.name;
export const attributeValue = (item, value) => measured(value, item.unit);
