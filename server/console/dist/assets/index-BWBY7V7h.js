import{am as r}from"./index-8jLFGR8I.js";var o=r();export{o as r};
