import{an as r}from"./index-B7R8h8Jg.js";var o=r();export{o as r};
