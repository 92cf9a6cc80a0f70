import{an as r}from"./index-R2SGsG76.js";var o=r();export{o as r};
