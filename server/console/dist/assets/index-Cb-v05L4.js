import{an as r}from"./index-DkEIokcx.js";var o=r();export{o as r};
